"""Making an unpacked backup the state, by whoever holds the gallery's lock."""

from contextlib import closing

from recognd.backup import pending
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.store import Gallery
from recognd.protocol.audit import Actor, Restarting, RestoreBackup
from recognd.protocol.errors import Code, RecogndError
from recognd.settings import Settings


def commit(settings: Settings, actor: Actor) -> None:
    path = settings.state_dir / pending.UNPACKED / settings.gallery_file.name
    if not path.exists():
        raise RecogndError("no backup has been unpacked", Code.NOT_FOUND)
    with closing(Gallery(path)) as gallery, gallery.entry("restored", actor):
        pass
    pending.commit(settings.state_dir)


@answers(Needs.GALLERY)
def restore_backup(engine: Engine, request: RestoreBackup) -> Restarting:
    reply = Restarting(engine.live.envelope.boot)
    commit(engine.settings, engine.gallery.actor)
    engine.gallery.refuse_changes()  # which would be acknowledged, and then replaced
    engine.restoring = True
    return reply
