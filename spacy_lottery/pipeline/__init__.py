"""What a loaded model needs: the component, the encoder, the heads and their decoding."""
