# Settings of every run. As in RecBole, each comment starts with the type; `in` gives the range.
model: CARec  # (str) A model's name, or MODEL+EMBEDDING.
dataset: demo  # (str) A folder in data_path. `demo` is the built-in synthetic city.
data_path: dataset/  # (str) Where data sets and their caches are.
output: ~  # (str) The run folder, new or empty. Default: a new folder under saved/.
task: discover  # (str) in {discover, next} The default is next for sequential models.
seed: 2020  # (int) in [0, 4294967295] Seeds the model, not the split.
use_gpu: True  # (bool) Use CUDA if there is any.
gpu_id: 0  # (int) in [0, inf) Which of the visible GPUs.
reproducibility: True  # (bool) Ask cuDNN for repeatable results.
show_progress: True  # (bool) Log each epoch, and draw a bar on a terminal.

eval_args: ~  # (dict) RecBole's split, order and group_by. Overrides the data's split column.
benchmark_filename: ~  # (list of str) Suffixes of ready training, validation and test files.
user_inter_num_interval: ~  # (str) Keep users with this many check-ins, such as [5,inf).
item_inter_num_interval: ~  # (str) The same for places.
USER_ID_FIELD: user_id  # (str) The user column of the atomic files.
ITEM_ID_FIELD: item_id  # (str) Their place column.
RATING_FIELD: rating  # (str) Their rating column.
TIME_FIELD: timestamp  # (str) Their time column.

epochs: 300  # (int) in [1, inf) The most epochs to train.
stopping_step: 10  # (int) in [0, inf) Stop after more validations than this without a gain.
eval_step: 1  # (int) in [0, inf) Epochs between validations; 0 keeps the last epoch.
refit: False  # (bool) After evaluating, train again on all rows and save that model.

known_only: False  # (bool) Drop cases whose user or place has no training row.
eval_batch_size: 4000000  # (int) in [1, inf) Scores (cases x places) held at once.
metric_decimal_place: 6  # (int) in [1, 15] Digits that results keep.
