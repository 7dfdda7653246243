"""A release in the formats of other tools."""

# Each takes a Task and the folder, and gives each file's content by its name: a frame for a table,
# or else what JSON can hold.
FORMATS = {
    "probes": f"{__name__}.formats:probes_files",
    "easyedit": f"{__name__}.formats:easyedit_files",
    "inspect": f"{__name__}.formats:inspect_files",
    "lm-eval": f"{__name__}.formats:lm_eval_files",
    "beir": f"{__name__}.formats:beir_files",
    "sft": f"{__name__}.formats:sft_files",
    "dpo": f"{__name__}.formats:dpo_files",
}
# These give None for a file that only other probes would fill.
FILES_BY_PROBE = ("inspect", "lm-eval")
