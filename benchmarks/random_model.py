"""Write a checkpoint of a real model's shape, with random weights, for timing.

python benchmarks/random_model.py 7B TOKENIZER_FOLDER OUT
"""

import argparse
import shutil
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM

KEYS = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads"
SHAPES = {
    "360M": ("llama", (49_152, 960, 2560, 32, 15), 5),  # SmolLM2-360M
    "7B": ("qwen2", (152_064, 3584, 18_944, 28, 28), 4),  # Qwen2.5-7B
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("tokenizer", type=Path, help="a folder with SmolLM2's tokenizer")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    family, sizes, groups = SHAPES[arguments.shape]
    config = AutoConfig.for_model(
        family,
        **dict(zip(KEYS.split(), sizes, strict=True)),
        num_key_value_heads=groups,
        max_position_embeddings=8192,
        bos_token_id=1,
        eos_token_id=2,
    )
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.lm_head.weight.data[config.eos_token_id] = 0  # So every answer runs to its limit.
    model.save_pretrained(arguments.out, max_shard_size="4GB")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(arguments.tokenizer / name, arguments.out / name)


if __name__ == "__main__":
    main()
