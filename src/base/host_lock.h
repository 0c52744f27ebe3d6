/* Named locks that cover the whole machine, across users and state folders. They keep two runs
 * from using the same GPU or port. */
#pragma once

/* Returns a descriptor, or -1 if the name is already locked. The lock lasts while any process
 * holds the descriptor. */
int host_lock_acquire(const char *name);
