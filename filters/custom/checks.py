"""Opens the classifiers and plug-ins that the settings name."""

from collections.abc import Mapping
from pathlib import Path

from filters.archive import pack
from filters.assumptions import Assumptions
from filters.baseline_file import read_baseline
from filters.custom.classifier import Classifier, ClassifierCheck
from filters.custom.plugin import PluginCheck
from filters.model import Media
from filters.opening import LearnedFilter, open_media
from filters.settings import Columns


def open_custom(
    assumptions: Assumptions, columns: Columns, folder: Path, media: Media, opened: Mapping[str, LearnedFilter]
) -> list[ClassifierCheck | PluginCheck]:
    """A classifier that was trained on the gate's own `media` shares its `opened` filters, and so their caches."""
    checks: list[ClassifierCheck | PluginCheck] = []
    for name, settings in assumptions.classifiers.items():
        if settings.action != "off":
            classifier = read_baseline(folder / settings.file, Classifier, "classifier")
            its_media = classifier.features.media
            shared = pack(media.only([*its_media.texts, *its_media.images])) == pack(its_media)
            filters = opened if shared else open_media(its_media, assumptions, columns, folder)
            checks.append(ClassifierCheck(name, settings, classifier, filters))
    for name, plugin in assumptions.plugins.items():
        if plugin.action != "off":
            checks.append(PluginCheck(name, plugin, assumptions.sensitive, folder))
    return checks
