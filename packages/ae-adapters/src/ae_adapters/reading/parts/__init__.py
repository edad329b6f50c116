"""Cut an export into parts that share no task and no call, so that each can be read by itself."""
