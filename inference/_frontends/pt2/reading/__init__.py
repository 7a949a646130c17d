"""From a `.pt2` archive to blocks of nodes. Nothing in the file is unpickled or run."""
