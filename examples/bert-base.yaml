# BERT-Base on 4,096 array DSPs, each of which forms two INT8 products a cycle.
name: bert_base
model: { checkpoint: google-bert/bert-base-uncased, tokens: 128 }
hardware: { device: u280, engines: 4, rows: 32, cols: 64, lanes: 16, pack: true }
