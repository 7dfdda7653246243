"""A release in the formats of other tools."""

# Each takes a Task and the folder, and gives each file's content by its name: a frame for a table,
# or else what JSON can hold.
FORMATS = {
    "probes": f"{__name__}.testing:probes_files",
    "easyedit": f"{__name__}.easyedit:easyedit_files",
    "inspect": f"{__name__}.testing:inspect_files",
    "lm-eval": f"{__name__}.testing:lm_eval_files",
    "beir": f"{__name__}.testing:beir_files",
    "sft": f"{__name__}.training:sft_files",
    "dpo": f"{__name__}.training:dpo_files",
}
# These give None for a file that only other probes would fill.
FILES_BY_PROBE = ("inspect", "lm-eval")
