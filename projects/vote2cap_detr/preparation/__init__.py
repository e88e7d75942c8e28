"""The steps between a user's scan and the room that the model expects, and back."""
