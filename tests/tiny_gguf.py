"""A tiny random GGUF file, for the real llama-server."""

import shutil

import numpy as np
import pytest

from tiny_models import SPECIAL, TEMPLATE

WIDTH, INNER, LAYERS = 64, 128, 2


def make_gguf(path, *, seed=0, template=TEMPLATE):
    """It reads any byte, and writes only printable ASCII: the server refuses broken UTF-8."""
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on PATH")
    gguf, random = pytest.importorskip("gguf"), np.random.default_rng(seed)
    printable = ["▁", *map(chr, range(33, 127))]
    kinds = dict.fromkeys(SPECIAL, gguf.TokenType.CONTROL)
    kinds |= dict.fromkeys(printable, gguf.TokenType.NORMAL)
    kinds |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(template)
    shapes = dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (WIDTH, WIDTH))
    shapes |= {"ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
    shapes |= {"attn_norm": WIDTH, "ffn_norm": WIDTH}
    shapes = {f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in shapes.items()}
    shapes |= {"token_embd": (len(kinds), WIDTH), "output": (len(kinds), WIDTH)}
    for name, shape in (shapes | {"output_norm": WIDTH}).items():
        tensor = random.normal("norm" in name, 0.2, shape).astype(np.float32)
        if name == "output":
            tensor *= 10 * np.array([[token in printable] for token in kinds], np.float32)
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
