"""Whether a good face could get a name: models, calibration, the gallery and the verdicts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from recognd.doctor.findings import Finding, hint, ok, problem
from recognd.protocol.fleet import FleetStatus
from recognd.protocol.history import HistoryStatus
from recognd.protocol.people import Who, erasure_advice, merge_advice
from recognd.protocol.person import Person
from recognd.protocol.status import PluginHealth, Report
from recognd.settings import Camera

AMPLE_PHOTOS = 3
NAMES_LISTED = 10
ENROL_LIVE = "`recognd enroll NAME --camera CAMERA`"


def models(
    detector: str, extractors: Sequence[str], unused: Mapping[str, str]
) -> Iterator[Finding]:
    if extractors:
        yield ok("models", f"detector {detector}; calibrated extractors {', '.join(extractors)}")
    else:
        fact = "no extractor is usable and calibrated, so nobody can be named"
        yield problem("models", fact, 'Mend one of those below, or set extractors = "auto".')
    for name, reason in unused.items():
        yield hint("models", f"{name} is not in use", reason)


def liveness(
    checks: Sequence[str], cameras: Mapping[str, Camera], spoofs: int
) -> Iterator[Finding]:
    if off := [name for name, camera in cameras.items() if camera.liveness == "off"]:
        fact = f"a photo held up to {', '.join(off)} can get a name"
        yield hint(
            "liveness", fact, "Remove `liveness` from the camera's settings, unless you mean it."
        )
    if spoofs:
        fact = f"{spoofs} of the visits were taken for pictures of faces"
        advice = 'If they were people, light the door better, or set liveness = "off".'
        yield hint("liveness", fact, advice)
    yield ok("liveness", f"checked by {', '.join(checks) or 'no plugin'}")


def faults(plugins: Mapping[str, PluginHealth]) -> Iterator[Finding]:
    for name, health in plugins.items():
        if health.hung or health.faults:
            fact = f"{name} failed in {health.faults} of {health.calls} calls: {health.fault}"
            yield problem("models", fact, "Upgrade it or leave it out, and restart the daemon.")


def gallery(people: Sequence[tuple[Person, int]]) -> Iterator[Finding]:
    if not people:
        yield problem("gallery", "nobody is enrolled", "Run `recognd enroll NAME PHOTO...`.")
        return
    yield ok("gallery", f"{len(people)} enrolled: {_listed([person for person, _ in people])}")
    if sparse := [person for person, photos in people if photos < AMPLE_PHOTOS]:
        fact = f"fewer than {AMPLE_PHOTOS} photos of {_listed(sparse)}"
        yield hint("gallery", fact, f"Add some from the camera itself, with {ENROL_LIVE}.")


def lookalikes(pairs: Iterable[Sequence[Who | Person]]) -> Iterator[Finding]:
    for one, other in pairs:
        yield problem("gallery", *merge_advice(one.name, other.name))


def erasure(obstacle: str | None) -> Iterator[Finding]:
    if obstacle:
        yield problem("gallery", *erasure_advice(obstacle))


def history(status: HistoryStatus) -> Iterator[Finding]:
    if status.problem:
        yield problem("history", status.problem, "Recognition goes on meanwhile.")


def fleet(status: FleetStatus | None) -> Iterator[Finding]:
    if status is None:
        return
    if status.problem:
        advice = "Until that is mended, people enrolled or forgotten elsewhere are not, here."
        yield problem("fleet", str(status), advice)
    elif status.read_only and status.backlog.changes:
        advice = "This device has people or photos of its own, which its role cannot share."
        yield hint("fleet", str(status), advice)
    else:
        yield ok("fleet", str(status))
    for clash in status.clashes:
        yield hint("fleet", *clash.advice)


def verdicts(status: Report) -> Iterator[Finding]:
    visits = Counter(status.verdicts) + Counter(visit.verdict for visit in status.present)
    if not visits:
        return
    fact = ", ".join(f"{number} {verdict}" for verdict, number in visits.most_common())
    if 2 * visits["known"] > visits.total():
        yield ok("visits", fact)
        return
    if unnamed := [visit.score for visit in status.present if not visit.name]:
        fact += f"; a face in view scores {max(unnamed):.1f}; a name needs {status.threshold}"
    advice = f"If a resident was called stranger, add photos from the camera, with {ENROL_LIVE}."
    if not visits["stranger"]:
        advice = "The lines on each camera say why, once a visit has been announced as unsure."
    yield hint("visits", fact, advice)


def _listed(people: Sequence[Person]) -> str:
    names = ", ".join(person.name for person in people[:NAMES_LISTED])
    return names + (f" and {more} more" if (more := len(people) - NAMES_LISTED) > 0 else "")
