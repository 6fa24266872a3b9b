"""Seconds for an epoch with its validation, on the GPU and on the CPU, on a synthetic city."""

import torch

import recbole_poi
from recbole_poi.data.synthetic import synthetic_city

MODELS = ("BPR", "LightGCN", "CARec", "Locus", "GRU", "SASRec")

if __name__ == "__main__":
    city = synthetic_city(users=5000, places=4000, checkins=150_000, seed=7)
    data = recbole_poi.Dataset(city, "city")
    print(f"{torch.cuda.get_device_name()}, beside {torch.get_num_threads()} CPU threads")
    for model in MODELS:
        seconds = []
        for use_gpu in (True, False):
            fitted = recbole_poi.fit(model, data, epochs=2, use_gpu=use_gpu, show_progress=False)
            first, second = fitted.result.curve
            seconds.append(second.seconds - first.seconds)  # The first epoch warms up.
        print(f"{model:10} GPU {seconds[0]:6.2f} s  CPU {seconds[1]:6.2f} s", flush=True)
