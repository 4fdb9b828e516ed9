"""Learning from the lab that uses UroLens: its labels, adapted models, and similar tissue."""
