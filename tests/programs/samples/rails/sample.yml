en:
  basket:
    weight: "Your basket weighs %<kilos>s kilos, %{name}"
    items: {one: One item, other: "%{count} items"}
