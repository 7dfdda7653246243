"""A release in the formats of other tools."""

FORMATS = {
    "probes": f"{__name__}.export:write_probes",
    "easyedit": f"{__name__}.easyedit:write_easyedit",
    "inspect": f"{__name__}.export:write_inspect",
    "lm-eval": f"{__name__}.export:write_lm_eval",
    "beir": f"{__name__}.export:write_beir",
    "sft": f"{__name__}.training:write_sft",
    "dpo": f"{__name__}.training:write_dpo",
}
