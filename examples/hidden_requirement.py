"""Find the size that an exporter silently fixed at 1 in a model with dynamic sizes."""

from pathlib import Path

from inference import infer

model = Path(__file__).parent / "models" / "kv_attention_decomposed.mlir"
names = {"arg0_0": "batch", "arg0_1": "tokens", "arg1_2": "cached"}
forward = infer(model, names=names)["forward"]

for result in forward.results:
    print("result:", result.type)
for forced in forward.forced:
    print(f"{forced.symbol} is forced to {forced.value} on line {forced.reason.line}:")
    print(" ", forced.reason.why)
print("runs with 5 tokens:", infer(model, names=names, at={"tokens": 5}).ok)
