/* Keeps two runs off one thing, whichever users and state folders they belong to. */
#pragma once

/* Returns a descriptor, or -1 if the name is taken. The claim lasts while any process holds that
 * descriptor. */
int claim_take(const char *name);
