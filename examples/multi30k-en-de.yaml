# English to German on the 29,000 image captions of Multi30k (Elliott, Frank, Sima'an and Specia 2016).
# The data is for non-commercial research and education.
name: en-de
languages: {source: en, target: de}
data:
  train:
    source: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/train.en.gz
    target: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/train.de.gz
  dev:
    source: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/val.en.gz
    target: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/val.de.gz
  test:
    source: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2016_flickr.en.gz
    target: https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw/test_2016_flickr.de.gz
model: {preset: tiny}
