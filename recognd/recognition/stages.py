"""The detector, extractors and liveness checks that the settings select, ready for use."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

import cv2
import numpy as np

from recognd.host.guard import GuardedDetector, GuardedExtractor, GuardedLiveness
from recognd.host.loader import Offer, Plugins, load_plugins
from recognd.host.options import check_plugin_tables, context_for
from recognd.host.runtimes import DEFAULT, placed, placement_of
from recognd.plugin import Detector, Extractor, Floats, Image, LivenessCheck
from recognd.plugin.inference import runs_networks
from recognd.plugin.types import Component
from recognd.protocol.errors import PluginFault, RecogndError
from recognd.recognition import fitted
from recognd.recognition.calibration_file import calibration_path, has_strayed, read_calibration
from recognd.recognition.fusion import Member, panels
from recognd.settings import Settings
from recognd.vision.finder import Finder

Vectors: TypeAlias = dict[str, Floats]
"""(n, d) vectors of the same n faces, by the name of the extractor that made them."""

TEMPLATE_VERSION = 1
"""Raise this when cropping or alignment changes, and stored templates are rebuilt."""


class Stages:
    def __init__(
        self, settings: Settings, plugins: Plugins | None = None, *, unfinished: bool = False
    ) -> None:
        """`unfinished` is for commands that make what the settings need, such as a calibration."""
        cv2.setNumThreads(1)  # the images are small: a pool costs more than it saves
        self.settings = settings
        self.plugins = plugins or load_plugins()
        check_plugin_tables(settings, self.plugins)
        self.unused = {plugin.name: plugin.reason for plugin in self.plugins.broken}
        """Why each plugin that might have been used is not."""
        self.extractors: dict[str, GuardedExtractor] = {}
        """Every extractor that loaded, calibrated or not."""
        self.signatures: dict[str, fitted.Signature] = {}
        self.placement = placement_of(settings, self.plugins)
        with placed(self.placement):
            self._load_extractors()
            self.detector = self._load_detector()
            checks = self.plugins.of(LivenessCheck).values()
            self.liveness = [*filter(None, map(self._load_liveness, checks))]
        self.finder = Finder(self.detector)
        self.members: dict[str, Member] = {}
        for name in self.extractors:
            self._admit(name)
        self._panels = panels(self.members)
        quick = [name for name, member in self.members.items() if member.extractor.plugin.quick]
        quick.sort(key=lambda name: -self.members[name].calibration.strength)
        self.quick = [] if set(self.deciding) <= set(quick) else quick[:1]
        """The member, if any, that can spare those that decide a second look at the same face."""
        if not unfinished:
            self._refuse_unconfirmable()
            self._refuse_uncalibrated()

    @property
    def deciding(self) -> list[str]:
        """The members whose scores are used, while none fails."""
        return list(self._panels[0]) if self._panels else []

    @property
    def uses_networks(self) -> bool:
        return runs_networks(self.placement)

    @property
    def stuck(self) -> bool:
        """Whether hung plugins have brought recognition to a halt."""
        hung = [member.extractor.guard.hung for member in self.members.values()]
        return self.detector.guard.hung or (bool(hung) and all(hung))

    def extract(self, faces: Sequence[Image], names: Iterable[str] | None = None) -> Vectors:
        """Run the members on aligned faces. One that fails is left out of the result."""
        batch = np.stack(faces)
        vectors = {}
        for name in self.members if names is None else names:
            with suppress(PluginFault):
                vectors[name] = self.extractors[name].extract(batch)
        return vectors

    def extract_enough(self, faces: Sequence[Image]) -> Vectors:
        """Run the quick members and those that decide; the others only if those fail."""
        vectors, tried = self.extract(faces, self.quick), set(self.quick)
        for panel in self._panels:
            vectors |= self.extract(faces, [name for name in panel if name not in tried])
            tried |= panel.keys()
            if panel.keys() <= vectors.keys():
                break
        return vectors

    def _load_detector(self) -> GuardedDetector:
        wanted, offers = self.settings.recognition.detector, self.plugins.of(Detector)
        if wanted == "auto":
            factories = [offer.factory for offer in offers.values()]
        else:
            factories = [self.plugins.choose(Detector, wanted).factory]
        for factory in sorted(factories, key=lambda factory: -factory.priority):
            try:
                return GuardedDetector(factory, context_for(self.settings, factory.name))
            except PluginFault as fault:
                if self._was_fetched(factory):
                    raise RecogndError(
                        f"the detector {factory.name} is unusable: {fault}"
                    ) from None
                self.unused[factory.name] = str(fault)
        reasons = "; ".join(f"{factory.name}: {self.unused[factory.name]}" for factory in factories)
        raise RecogndError(f"no detector is usable ({reasons or 'none is installed'})")

    def _load_liveness(self, offer: Offer[LivenessCheck]) -> GuardedLiveness | None:
        factory = offer.factory
        try:
            return GuardedLiveness(factory, context_for(self.settings, factory.name))
        except PluginFault as fault:
            if self.settings.plugins.get(factory.name) or self._was_fetched(factory):
                raise RecogndError(
                    f"the liveness check {factory.name} is unusable: {fault}"
                ) from None
            self.unused[factory.name] = str(fault)
            return None

    def _refuse_unconfirmable(self) -> None:
        if not any(check.plugin.confirms for check in self.liveness):
            for name, camera in self.settings.cameras.items():
                if camera.liveness == "require-live":
                    raise RecogndError(
                        f'camera {name} has liveness = "require-live", and no plugin can say that '
                        "a face is live; run `recognd models fetch`"
                    )

    def _load_extractors(self) -> None:
        wanted, offers = self.settings.recognition.extractors, self.plugins.of(Extractor)
        names = (
            list(offers) if wanted == "auto" else [wanted] if isinstance(wanted, str) else wanted
        )
        for name in names:
            factory = self.plugins.choose(Extractor, name).factory
            try:
                self._load_extractor(factory)
            except RecogndError as error:
                if self._is_wanted(factory):
                    raise RecogndError(f"the extractor {name} is unusable: {error}") from None
                self.unused[name] = str(error)

    def _is_wanted(self, factory: type[Extractor]) -> bool:
        """Whether the user has chosen it. Weaker extractors must not quietly take its place."""
        listed = self.settings.recognition.extractors != "auto"
        return listed or bool(self.settings.plugins.get(factory.name)) or self._was_fetched(factory)

    def _was_fetched(self, factory: type[Component]) -> bool:
        """Whether it has all its files, or a damaged one: then it was meant to be used."""
        files = {self.settings.models_dir / each.file: each for each in factory.downloads}
        is_damaged = any(path.is_file() and not each.is_at(path) for path, each in files.items())
        return is_damaged or (bool(files) and all(map(os.path.lexists, files)))

    def _refuse_uncalibrated(self) -> None:
        for name, extractor in self.extractors.items():
            factory = type(extractor.plugin)
            matters = bool(self.members or factory.downloads)
            if name not in self.members and matters and self._is_wanted(factory):
                raise RecogndError(
                    f"the extractor {name} has no calibration for its present model and options; "
                    "run `recognd calibrate`"
                )

    def _load_extractor(self, factory: type[Extractor]) -> None:
        name, state_dir = factory.name, self.settings.state_dir
        trained = fitted.read_training(fitted.training_path(state_dir, name))
        context = context_for(self.settings, name, trained)
        extractor = GuardedExtractor(factory, context)
        signature = fitted.signature_of(extractor, context)
        self.extractors[name], self.signatures[name] = extractor, signature

    def _admit(self, name: str) -> None:
        """Make an extractor a member, if it is calibrated."""
        extractor, signature = self.extractors[name], self.signatures[name]
        state_dir = self.settings.state_dir
        shipped, own = extractor.plugin.calibration, calibration_path(state_dir, name, signature)
        stored = read_calibration(own, signature, shipped) or read_calibration(shipped, signature)
        if (
            not stored
            and self.settings.inference != DEFAULT
            and has_strayed(signature, own, shipped)
        ):
            chosen = self.settings.inference
            raise RecogndError(
                f"on {chosen.runtime}'s device {chosen.device!r}, the vectors of the extractor "
                f"{name} stray from its calibration's; choose another runtime or device. If "
                "the extractor has changed, run `recognd calibrate` without [inference]"
            )
        if not stored:
            self.unused[name] = "not calibrated, so it names nobody; run `recognd calibrate`"
            return
        detector_context = context_for(self.settings, self.detector.name)
        detector = fitted.model_digest(self.detector.plugin, detector_context)
        fingerprint = fitted.digest(TEMPLATE_VERSION, detector, signature)
        priority = extractor.plugin.priority * (self.settings.recognition.extractors == "auto")
        self.members[name] = Member(extractor, stored, fingerprint, priority)
