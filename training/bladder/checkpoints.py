from training.checkpoints import Checkpoints as Checkpoints
