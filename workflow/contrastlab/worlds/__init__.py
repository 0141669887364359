"""Built-in Gymnasium environments. config/datasets.py lists them as a user lists their own."""
