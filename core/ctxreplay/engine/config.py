"""The base of everything that a policy file can say."""

from pydantic import BaseModel, ConfigDict


class ConfigModel(BaseModel):
    """Its fields, bounds and descriptions give the validation, the widgets and the reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
