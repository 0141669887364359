experiments:
  outside:
    datasets: [boxing]
    methods: [random_cnn, {frozen: thumbnails.py:thumbnails}]
