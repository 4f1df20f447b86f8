# Chinese to English on about 30,000 short sentences by the contributors of tatoeba.org (CC BY 2.0 FR).
name: zh-en
languages: {source: zh, target: en}
data:
  train:
    path: https://www.manythings.org/anki/cmn-eng.zip
    columns: [2, 1]  # Its columns are English, Chinese and the attribution.
model: {preset: tiny}
