"""Tiny random checkpoints of the families that people use, with chat templates in their styles."""

import tokenizers
import torch
import transformers

QUESTION = (
    "You advise cancer and blood specialists on what clinical trials have shown. The question "
    "below sets a first treatment against a second. Reply with one of these labels and nothing "
    "else: superior, if the first treatment does better; inferior, if the first treatment does "
    "worse; no difference, if trials do not separate the two.\n\nQuestion: Is {} better?\nAnswer:"
)
SPECIAL = ["<pad>", "<s>", "</s>", "<unk>", "<turn>", "<over>", "<user>", "<think>", "</think>"]


def template(asking="", answered="", end="<over>\n", start="{{ bos_token }}"):
    """`asking` follows the header of a reply to come, and `answered` that of a finished one."""
    return (
        start + "{% for m in messages %}{% if m.role == 'user' %}<user>{{ m.content }}<over>\n"
        "{% else %}<turn>model:" + answered + "{{ m.content }}" + end + "{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<turn>model:" + asking + "{% endif %}"
    )


BRACKETS = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
TOKENS = {"vocab_size": 512, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
SIZES = TOKENS | {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.2,
    "tie_word_embeddings": False,
}
GATED = SIZES | {"intermediate_size": 64, "num_key_value_heads": 1, "head_dim": 16}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 16}
VISION |= {"num_attention_heads": 1, "image_size": 28, "patch_size": 14}
WITH_VISION = {"text_config": GATED, "vision_config": VISION, "tie_word_embeddings": False}
LINEAR = {"layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8}
LINEAR |= {"linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2}
T5 = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "decoder_start_token_id": 0}
# For each family: the model type, its settings and its template.
FAMILIES = {
    "llama": ("llama", GATED, template()),
    "gemma": ("gemma3_text", GATED | {"sliding_window": 16}, template()),
    "gemma with a long window": ("gemma2", GATED | {"sliding_window": 400}, template()),
    "gemma with vision": ("gemma3", WITH_VISION, template()),
    "qwen": ("qwen3", GATED, template(start="")),
    "qwen with recurrent layers": ("qwen3_5_text", GATED | LINEAR, template(start="")),
    "mistral": ("mistral", GATED, BRACKETS),
    "mistral 3": ("mistral3", WITH_VISION, BRACKETS),
    "opt": ("opt", SIZES | {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.2}, None),
    "biogpt": ("biogpt", SIZES | {"intermediate_size": 64}, None),
    "gpt2": ("gpt2", SIZES, None),
    "bloom": ("bloom", SIZES, None),
    "t5": ("t5", TOKENS | T5, None),
}


def make_tokenizer(chat_template, marks_words=False):
    """It works on bytes, or as SentencePiece does, which puts a space before a text."""
    core = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    if marks_words:
        core.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
        core.decoder = tokenizers.decoders.Metaspace(prepend_scheme="first")
        alphabet = [chr(code) for code in range(10, 127)]
    else:
        core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = tokenizers.decoders.ByteLevel()
        alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=500, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator([QUESTION], trainer)
    core.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=chat_template
    )
    tokenizer.add_tokens([f"<spare{number}>" for number in range(512 - len(tokenizer))])
    return tokenizer


def make_checkpoint(folder, family="llama", chat_template=None, **generation):
    model_type, settings, usual_template = FAMILIES[family]
    config = transformers.AutoConfig.for_model(model_type, **settings)
    if "vision_config" in settings:
        kind = transformers.AutoModelForImageTextToText
    elif config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    else:
        kind = transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    network = kind.from_config(config)
    for name, weight in network.named_parameters():
        # Gemma normalizes what a feed-forward part gives, which would leave it too weak to teach.
        if "post_feedforward_layernorm" in name:
            weight.data.fill_(4)
    network.generation_config.update(**generation)
    network.save_pretrained(folder)
    make_tokenizer(chat_template or usual_template, "mistral" in family).save_pretrained(folder)
    return str(folder)


def make_it_say(model, text):
    """Have the model write this, and return the list that its passes are counted in."""
    script, passes = model.tokenizer.encode(text, add_special_tokens=False), []

    def overrule(network, arguments, output):
        output.logits[:, -1, script[min(len(passes), len(script) - 1)]] = 1e4
        passes.append(1)

    model.network.register_forward_hook(overrule)
    return passes
