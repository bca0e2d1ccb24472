"""A stored record's image, for people to look at."""

from monitor.pipeline.model import Model


def image_of(model: Model, field: str, value: str | None) -> tuple[bytes, str] | None:
    """Its bytes and their media type, or None if the field holds no image that can be read."""
    assumptions = model.settings.assumptions
    if not value or field not in assumptions.of_type("image"):
        return None
    from filters.image.source import ImageFault, image_content, image_folder  # it needs an extra

    settings = assumptions.fields[field].image
    try:
        return image_content(value, image_folder(settings, model.folder) if settings else None)
    except ImageFault:
        return None
