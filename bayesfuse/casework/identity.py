"""Whether a saved validation is of a given model, and if not, in what they differ."""

from pathlib import Path

from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.text import only_if

# What every model was before these parts were recorded.
_IN_FORMAT_1 = {"shape": "linear"} | dict.fromkeys(
    ["conditions", "quality", "kinds", "missingness", "features"], "none"
)
# These change the checksums even of the same file.
_READING = {"systems", "missing_codes", "conditions", "quality", "kinds"}


def identity(model: Model) -> dict[str, str]:
    """The model's fingerprint, and its parts one by one."""
    spec = model.spec
    parts = {
        "systems": ", ".join(model.systems),
        "features": ", ".join(sorted(model.scoring.features)),
        "shape": spec.shape.name,
        "prior": str(spec.prior) if spec.shape.has_weights else "",
        "case_odds": spec.case_odds,
        "transforms": ", ".join(f"{name}={kind}" for name, kind in sorted(spec.transforms.items())),
        "missing_codes": ", ".join(f"{code:.15g}" for code in spec.missing_codes),
        "missingness": only_if(spec.missing_is_evidence, "evidence"),
        "conditions": ", ".join(spec.conditions),
        "quality": ", ".join(spec.quality),
        "kinds": ", ".join(model.kind_shares),
        "seed": str(spec.random_state),
        "sources": "used" if model.training.has_sources else "not used",
    }
    return {part: text or "none" for part, text in parts.items()} | model.checksums


def refuse_other_model(saved: dict[str, str], own: dict[str, str], directory: str | Path) -> None:
    if saved["fingerprint"] == own["fingerprint"]:
        return
    saved = _IN_FORMAT_1 | saved
    differing = [part for part in own if saved[part] != own[part]]
    causes = [
        f"{part.replace('_', ' ')}: {saved[part]} in the validation, but {own[part]} in the model"
        for part in differing
        if not part.endswith(("fingerprint", "checksum"))
    ]
    if not _READING & set(differing):
        if "scores_checksum" in differing:
            causes.append("the training data (scores or labels) differ")
        elif "sources_checksum" in differing and "sources" not in differing:
            causes.append("the trials' sources differ")
    causes = causes or ["the settings differ, or the releases of bayesfuse that fitted them"]
    raise InputError(
        f"The validation in {directory} is not of this model; {'; '.join(causes)}. "
        "Run `bayesfuse validate` and `bayesfuse fit` with the same files and options."
    )
