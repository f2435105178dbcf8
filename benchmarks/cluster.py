"""What a Dask cluster costs, on loopback: two worker processes of one thread each, beside two local threads."""

import joblib
import numpy as np
from distributed import Client, LocalCluster
from training import seconds

from glassnet import TableRegressor
from glassnet.cluster import Cluster, connected


def connect(address):
    with connected(address) as cluster:
        cluster.slots()


def main():
    X = np.random.default_rng(0).normal(size=(50_000, 20))
    y, model = X[:, 0] * X[:, 1], TableRegressor(random_state=0, n_jobs=2)
    model.fit(X[:50], y[:50])
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local,
        Client(local) as client,
    ):
        cluster = Cluster(client)
        print(f"Connecting: {seconds(connect, local.scheduler_address):.2f} s")
        print(f"An empty task: {seconds(list, cluster.map(len, [], [()] * 500)) / 500 * 1e3:.1f} ms")
        print(
            f"Sending 200 MB to both workers: {seconds(list, cluster.map(len, np.ones(25_000_000), [()])):.2f} s"
        )
        with joblib.parallel_config(backend="dask"):
            print(
                f"A first fit, while the workers import and load the engine: {seconds(model.fit, X[:50], y[:50]):.1f} s"
            )
        for rows in 500, 50_000:
            here = seconds(model.fit, X[:rows], y[:rows])
            with joblib.parallel_config(backend="dask"):
                print(
                    f"{rows:,} rows: {here:.2f} s here, {seconds(model.fit, X[:rows], y[:rows]):.2f} s on the cluster"
                )


if __name__ == "__main__":
    main()
