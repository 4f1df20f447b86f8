-brand = Gardener
    .gender = masculine

welcome = Welcome to { -brand }, { $name }!
    .title = A greeting
    .accesskey = W
plants =
    { $count ->
        [one] One plant needs water.
       *[other] { $count } plants need water.
    }
advice =
    Water early in the morning.
    Never water at noon.
