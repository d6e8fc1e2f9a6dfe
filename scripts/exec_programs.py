"""The PyTorch programs that exec_gain.py times. It answers each line of standard input with one of JSON."""

import json
import sys
import time
from collections.abc import Callable

import torch
import transformers as hf
from torch import nn

Step = Callable[[], torch.Tensor]
MIB = 1 << 20


def training(model: nn.Module, loss_of: Step) -> Step:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        loss = loss_of()
        loss.backward()
        optimiser.step()
        return loss

    return step


def mlp() -> Step:
    model = nn.Sequential(
        nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 1000)
    )
    inputs, labels = torch.randn(4096, 1024), torch.randint(1000, (4096,))
    return training(model, lambda: nn.functional.cross_entropy(model(inputs), labels))


def language_model(model: hf.PreTrainedModel, sequences: int, length: int) -> Step:
    tokens = torch.randint(model.config.vocab_size, (sequences, length))
    return training(model, lambda: model(tokens, labels=tokens).loss)


def gpt2() -> Step:
    return language_model(
        hf.GPT2LMHeadModel(hf.GPT2Config(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)), 8, 512
    )


def llama() -> Step:
    """Four layers of TinyLlama's size."""
    config = hf.LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=4, num_key_value_heads=4
    )
    return language_model(hf.LlamaForCausalLM(config), 8, 256)


def bert() -> Step:
    """Eight layers of BERT-large's size."""
    config = hf.BertConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=8,
        num_attention_heads=16,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )
    return language_model(hf.BertForMaskedLM(config), 32, 128)


def small_mm() -> Step:
    a, b = torch.randn(2, 64, 64)
    return lambda: torch.mm(a, b)


def small_linear() -> Step:
    a, b, bias = torch.randn(64, 64), torch.randn(64, 64), torch.randn(64)
    return lambda: nn.functional.linear(a, b, bias)


def layer_of_8_bits(precision: str, m: int, n: int, k: int) -> Step:
    if precision == "i8":
        a, b = (torch.randint(-128, 128, (rows, k), dtype=torch.int8) for rows in (m, n))
        return lambda: torch._int_mm(a, b.T)
    a, b = (torch.randn(rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
    of_a, of_b = {
        "e4m3_tensor": (torch.rand(1), torch.rand(1)),
        "e4m3_row": (torch.rand(m, 1), torch.rand(1, n)),
        "e4m3_block": (torch.rand(k // 128, m).T, torch.rand(n // 128, k // 128).T),
    }[precision]
    return lambda: torch._scaled_mm(a, b.T, of_a, of_b, out_dtype=torch.bfloat16)


def decode(precision: str) -> Step:
    """The four products of a Llama-3-8B layer for 32 tokens, in a CUDA graph. L2 cannot hold the weights."""
    sizes = (6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)
    layers, graph = [layer_of_8_bits(precision, 32, n, k) for n, k in sizes], torch.cuda.CUDAGraph()
    for layer in layers:
        layer()
    with torch.cuda.graph(graph):
        results = {layer: layer() for layer in layers}

    def step() -> torch.Tensor:
        graph.replay()
        return results[layers[-1]]

    return step


PROGRAMS = {program.__name__: program for program in (mlp, gpt2, llama, bert, small_mm, small_linear)}


class Runner:
    step: Step

    def describe(self) -> dict[str, str]:
        return {"device": torch.cuda.get_device_name(), "torch": torch.__version__}

    def many_lengths(self) -> dict[str, float]:
        """The most memory that is in use outside PyTorch's allocator, over what was before."""

        def outside() -> int:
            free, total = torch.cuda.mem_get_info()
            return total - free - torch.cuda.memory_reserved()

        weight, inputs = torch.randn(4096, 4096, device="cuda"), torch.randn(6400, 4096, device="cuda")
        before, most = outside(), 0
        for length in range(64, 6401, 64):
            nn.functional.linear(inputs[:length], weight)
            most = max(most, outside() - before)
        torch.cuda.synchronize()
        return {"mib": most / MIB}

    def start(self, program: str, precision: str) -> dict[str, float]:
        vars(self).pop("step", None)  # its graph would keep a workspace
        torch.cuda.empty_cache()  # four processes share the card
        torch.manual_seed(1)
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        torch.set_default_dtype(torch.bfloat16 if precision == "bf16" else torch.float32)
        with torch.device("cuda"):
            self.step = decode(precision) if program == "decode" else PROGRAMS[program]()
        return self.run(1)

    def run(self, steps: int) -> dict[str, float]:
        start = time.perf_counter()
        for _ in range(steps):
            result = self.step()
        torch.cuda.synchronize()
        ms = (time.perf_counter() - start) * 1e3 / steps
        return {"ms": ms, **({"loss": result.item()} if result.dim() == 0 else {})}


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    runner = Runner()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(runner, name)(*arguments)), file=answers, flush=True)
