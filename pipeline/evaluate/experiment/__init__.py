"""The paper's experiment: teach a method batch by batch, and ask the probes as it goes."""

# The methods that `--method` knows by name.
METHODS = {
    "none": "medkit_build.methods.none:Untouched",
    "bm25": "medkit_build.methods.bm25:Bm25Retrieval",
    "dense": "medkit_build.methods.dense:DenseRetrieval",
    "memory": "medkit_build.methods.memory:FactMemory",
    "ft": "medkit_build.methods.ft:LayerTuning",
    "lora": "medkit_build.methods.lora:LoraTraining",
    "oracle": "medkit_build.methods.oracle:Oracle",
    "last-label": "medkit_build.methods.last_label:LastLabel",
    "easyedit": "medkit_build.methods.easyedit:EasyEdit",
}
