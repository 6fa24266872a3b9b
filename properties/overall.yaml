# Defaults of every run. `recbole-poi train --help` describes them.
model: CARec
dataset: demo
data_path: dataset/
output: ~
checkpoint_dir: saved
task: discover
seed: 2020
use_gpu: True
gpu_id: 0
reproducibility: True
show_progress: True

eval_args: ~
benchmark_filename: ~
user_inter_num_interval: ~
item_inter_num_interval: ~
USER_ID_FIELD: user_id
ITEM_ID_FIELD: item_id
RATING_FIELD: rating
TIME_FIELD: timestamp
field_separator: "\t"
seq_separator: " "
load_col: ~
val_interval: ~
rm_dup_inter: ~
cold_places: ~

epochs: 300
stopping_step: 10
eval_step: 1
refit: False

known_only: False
eval_batch_size: 4000000
metric_decimal_place: 6
query_time: last
targets: all
history: all
min_rating: ~
area_km: ~
tail_ratio: ~
