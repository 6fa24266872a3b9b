# CARec against its paper's five baselines (Figures 5 and 6), and against stronger ones.
task: discover
models: [CARec, HPM, PMF, CoSoLoRec, UCF, BPRkNN, BPR, LightGCN, EASE, ItemKNN, USG, Pop]
