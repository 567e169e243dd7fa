"""The base class of everything in a policy file."""

from pydantic import BaseModel, ConfigDict


class ConfigModel(BaseModel):
    """Frozen settings, whose fields give the validation, the widgets and the reference page."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
