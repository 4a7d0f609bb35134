# Image classification with ViT-Base on a Kria KV260. Try:
#   attnforge run examples/vit-kv260.yaml --image cat.png
name: vit
model: { checkpoint: google/vit-base-patch16-224 }
hardware: { device: kv260, engines: 1, rows: 32, cols: 64, lanes: 16, pack: true }
