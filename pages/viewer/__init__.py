"""The deep-zoom viewer: what the pages send to it. Its scripts are in urolens/static."""
