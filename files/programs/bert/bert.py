#!/usr/bin/python3
"""Times BERT's encoder under TensorFlow, in 32-bit floats, and checks its output against NumPy's."""

import argparse
import json
import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tensorflow as tf
from safetensors.numpy import load_file


def _softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# The encoder is written once, over either set of operations.
NUMPY = SimpleNamespace(
    gather=lambda table, ids: table[ids],
    mean=np.mean,
    reshape=np.reshape,
    transpose=np.transpose,
    softmax=_softmax,
    erf=np.vectorize(math.erf, otypes=[np.float32]),
)
TENSORFLOW = SimpleNamespace(
    gather=tf.gather,
    mean=tf.reduce_mean,
    reshape=tf.reshape,
    transpose=tf.transpose,
    softmax=tf.nn.softmax,
    erf=tf.math.erf,
)


def load(folder):
    """The configuration, and the encoder's weights under today's names, with matrices as input by output."""
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type", "bert") != "bert" or config.get("hidden_act", "gelu") != "gelu":
        sys.exit("this is not a BERT model: config.json must have the model_type bert and the hidden_act gelu")
    weights = {}
    for name, array in load_file(folder / "model.safetensors").items():
        name = name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
        if name.startswith(("embeddings.", "encoder.")):
            weights[name] = np.ascontiguousarray(array.T if name.startswith("encoder.") else array, np.float32)
    return config, weights


def encode(ops, config, weights, ids):
    (batch, length), width, heads = ids.shape, config["hidden_size"], config["num_attention_heads"]

    def dense(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def normalise(name, x):
        x = x - ops.mean(x, axis=-1, keepdims=True)
        x = x / (ops.mean(x * x, axis=-1, keepdims=True) + config.get("layer_norm_eps", 1e-12)) ** 0.5
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def by_head(name, x, order):
        return ops.transpose(ops.reshape(dense(name, x), (batch, length, heads, width // heads)), order)

    x = ops.gather(weights["embeddings.word_embeddings.weight"], ids)
    x += weights["embeddings.position_embeddings.weight"][:length]
    x += weights["embeddings.token_type_embeddings.weight"][0]
    x = normalise("embeddings", ops.reshape(x, (batch * length, width)))
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        query = by_head(f"{layer}.attention.self.query", x, (0, 2, 1, 3))
        key = by_head(f"{layer}.attention.self.key", x, (0, 2, 3, 1))
        value = by_head(f"{layer}.attention.self.value", x, (0, 2, 1, 3))
        attended = ops.softmax(query @ key / math.sqrt(width // heads)) @ value
        attended = ops.reshape(ops.transpose(attended, (0, 2, 1, 3)), (batch * length, width))
        x = normalise(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", attended))
        inner = dense(f"{layer}.intermediate.dense", x)
        inner = inner * 0.5 * (1 + ops.erf(inner / math.sqrt(2)))
        x = normalise(f"{layer}.output", x + dense(f"{layer}.output.dense", inner))
    return ops.reshape(x, (batch, length, width))


def prepare(options):
    """A function that runs one batch, after warming it up, and what its first example must give."""
    config, weights = load(options.model)
    if options.batch < 1 or not 1 <= options.length <= config["max_position_embeddings"]:
        sys.exit(f"batch must be 1 or more, and length from 1 to {config['max_position_embeddings']}")
    # Examples are padded to one length, so the work does not depend on their words.
    ids = np.random.default_rng(1).integers(config["vocab_size"], size=(options.batch, options.length))
    expected = encode(NUMPY, config, weights, ids[:1])[0]
    variables = {name: tf.Variable(weights.pop(name), trainable=False) for name in list(weights)}
    graph = tf.function(lambda batch: encode(TENSORFLOW, config, variables, batch), autograph=False)
    graph(ids)
    return lambda: graph(ids)[0].numpy(), expected


def measure(infer, expected, options):
    errors, start = [], time.perf_counter()
    while not errors or time.perf_counter() - start < options.seconds:
        errors.append(np.abs(infer() - expected).max())
    elapsed = time.perf_counter() - start
    if not np.max(errors) < 1e-2 * expected.std():
        sys.exit(f"TensorFlow's output differs from NumPy's by {np.max(errors)}")
    return {"rate": len(errors) * options.batch / elapsed, "batches": len(errors), "tensorflow": tf.__version__}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with config.json and model.safetensors")
    for name in ("threads", "batch", "length"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    infer, expected = prepare(options)
    print("ready", flush=True)  # see staged.sh
    sys.stdin.readline()
    print(json.dumps(measure(infer, expected, options)))


if __name__ == "__main__":
    main()
