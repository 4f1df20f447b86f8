#!/usr/bin/env bash
# Every GPU figure, on a host that has JAX, PyTorch and what a job needs: benchmarks/gpu.sh DATA MULTI30K_JOB TATOEBA_JOB
# The jobs are those that `transloom run --set model.preset=small --set training.job_folder=DIR` writes for the examples.
# With TOY=1 it tries the same steps at a toy size on a CPU. TORCH is PyTorch's Python, if that is another.
set -euo pipefail
export PYTHONPATH="$(dirname "$0")/..${PYTHONPATH:+:$PYTHONPATH}"
here=$(dirname "$0") data=$1 out=build/bench-gpu
toy=${TOY:+steps=12 batch_tokens=256 width=16 feed_forward=16 encoder_layers=1 decoder_layers=1}
rm -rf "$out/multi30k" "$out/tatoeba"

python "$here/train.py" "$data" --gpu ${TORCH:+"$TORCH"} ${TOY:+--toy}
# Side by side, so each takes longer than it would alone.
python "$here/recipes.py" "$out" "multi30k $2 $toy" "tatoeba $3 $toy"
python "$here/score_job.py" "$out/multi30k" "$data"/multi30k/test_2016_flickr.{en,de}.gz &
python "$here/score_job.py" "$out/tatoeba" "$data/tatoeba-zh-en/test.tsv"
wait $!
