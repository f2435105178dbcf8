"""Microseconds per training step, beside scikit-learn, PyTorch and JAX, with the machine's GEMM rate as the limit.

glassnet and scikit-learn are timed through the whole of `fit`. Each peer runs in processes of its own, held to one
core and to all, and gets the better of the two. glassnet in bfloat16 is set beside JAX in float32, and beside JAX
and PyTorch in their own bfloat16 modes.
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import peers
from peers import Case

CASES = [
    Case("online", (2, 8, 8, 1), 1, "tanh", "sgd"),
    Case("tiny", (4, 10, 3), 200),
    Case("small", (8, 32, 32, 1), 32, "tanh"),
    Case("default", (20, 100, 1), 200),
    Case("table", (54, 256, 256, 7), 256),
    Case("images", (784, 128, 10), 128),
    Case("wide", (256, 1024, 1024, 10), 512),
]
DTYPES = ["float32", "bfloat16", "float64"]
ROWS, MOST_FLOPS_PER_EPOCH = 16_000, 1e11


def random_cases(count, seed):
    random = np.random.default_rng(seed)

    def between(low, high):
        return round(math.exp(random.uniform(math.log(low), math.log(high))))

    for _ in range(count):
        depth = between(1, 8)
        hidden = [between(3, 1000 if depth < 4 else 100) for _ in range(depth)]
        sizes = between(2, 4000), *hidden, 1 if random.random() < 0.4 else between(3, 400)
        batch_size, activation = between(1, 4096), str(random.choice(["relu", "relu", "tanh", "logistic"]))
        solver = str(random.choice(["adam", "adam", "sgd"]))
        yield Case(
            f"{'-'.join(map(str, sizes))} {activation} {solver} /{batch_size}",
            sizes,
            batch_size,
            activation,
            solver,
        )


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def time_step(library, case, dtype, duration):
    steps = max(
        min(
            ROWS // case.batch_size,
            int(MOST_FLOPS_PER_EPOCH / case.flops_per_step / (1 + 64 / case.batch_size)),
        ),
        2,
    )
    random = np.random.default_rng(0)
    X = random.standard_normal((steps * case.batch_size, case.sizes[0]), dtype)
    scores = np.tanh(
        X @ random.normal(0, case.sizes[0] ** -0.5, (case.sizes[0], case.sizes[-1])).astype(dtype)
    )
    y = scores[:, 0] if case.sizes[-1] == 1 else scores.argmax(axis=1)
    y[: case.sizes[-1]] = np.arange(case.sizes[-1])[: len(y)]  # Every class occurs.
    train = getattr(peers, library)(case, X, y)
    if library != "sklearn":
        train(1)
    first = seconds(train, 1)
    if first > 2 * duration:
        return 1e6 * first / steps
    epochs = math.ceil(duration / first)
    return 1e6 * min(seconds(train, epochs) for _ in range(3)) / (epochs * steps)


def gemm_rate(dtype):
    a, b = np.random.default_rng(0).standard_normal((2, 2048, 2048), dtype)
    return 2 * 2048**3 / min(seconds(np.matmul, a, b) for _ in range(6))


def hold_to(cores):
    """Libraries size their thread pools at import, so this must come first. NumPy's is already made."""
    from threadpoolctl import threadpool_limits

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ["OMP_NUM_THREADS"] = str(cores)
    threadpool_limits(cores)


def compare(cases, libraries, dtype, duration):
    from joblib import cpu_count

    title, glassnet = dtype, "glassnet"
    if dtype == "bfloat16":
        own_modes = [f"{library}_bfloat16" for library in libraries if library != "sklearn"]
        dtype, glassnet, libraries = (
            "float32",
            "glassnet_bfloat16",
            ["jax"] * ("jax" in libraries) + own_modes,
        )
    runs = [(glassnet, cpu_count())] + [
        (library, cores) for library in libraries for cores in {1, cpu_count()}
    ]
    spawn = multiprocessing.get_context("spawn")
    workers = {run: ProcessPoolExecutor(1, spawn, hold_to, run[1:]) for run in runs}
    rate = workers[runs[0]].submit(gemm_rate, dtype).result()
    print(f"\n{title}: NumPy's {dtype} GEMM reaches {rate / 1e9:.0f} GFLOP/s\n")
    print(f"| Case | {glassnet} | " + " | ".join(libraries) + " | Share of GEMM rate |")
    print("|---" * (len(libraries) + 3) + "|")
    results = {}
    for case in cases:
        times = results[case.name] = {}
        for (library, _), worker in workers.items():
            measured = worker.submit(time_step, library, case, dtype, duration).result()
            times[library] = min(measured, times.get(library, math.inf))
        ours = times[glassnet]
        times["gemm_share"] = case.flops_per_step / (ours / 1e6) / rate
        cells = [
            f"{times[library]:,.{max(2 - int(math.log10(times[library]) // 1), 0)}f}"
            for library in (glassnet, *libraries)
        ]
        cells[1:] = [
            f"{cell} ({times[library] / ours:.1f}x)"
            for cell, library in zip(cells[1:], libraries, strict=True)
        ]
        print(f"| {case.name} | {' | '.join(cells)} | {times['gemm_share']:.0%} |", flush=True)
    means = [
        statistics.geometric_mean(times[library] / times[glassnet] for times in results.values())
        for library in libraries
    ]
    print("| Geometric mean | | " + " | ".join(f"{mean:.2f}x" for mean in means) + " | |")
    for worker in workers.values():
        worker.shutdown()
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", nargs="*", default=["jax", "torch", "sklearn"], choices=["jax", "torch", "sklearn"]
    )
    parser.add_argument("--dtypes", nargs="+", default=DTYPES, choices=DTYPES)
    parser.add_argument(
        "--random", type=int, metavar="COUNT", help="time random shapes instead of the seven cases"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of each timed fit")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    given = parser.parse_args()
    for variable in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would hold back the workers' BLAS.
        os.environ.pop(variable, None)
    if given.avx2:
        os.environ.update(
            NUMBA_CPU_NAME="haswell",
            NUMBA_CPU_FEATURES="+avx,+avx2,+fma,+bmi,+bmi2",
            OPENBLAS_CORETYPE="Haswell",
            ATEN_CPU_CAPABILITY="avx2",
            MKL_ENABLE_INSTRUCTIONS="AVX2",
        )
        # XLA hands its products to YNNPACK, which ignores the limit and uses AVX-512, so that is turned off too.
        flags = "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type="
        os.environ.update(XLA_FLAGS=flags, ONEDNN_MAX_CPU_ISA="AVX2")
    cases = list(random_cases(given.random, given.seed)) if given.random else CASES
    results = {dtype: compare(cases, given.peers, dtype, given.seconds) for dtype in given.dtypes}
    if given.json:
        given.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
