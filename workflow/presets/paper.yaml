# The papers' scale is what config.yaml holds, so there is nothing to overlay.
{}
