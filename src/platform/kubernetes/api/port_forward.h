/* A connection to a pod's own loopback, through the API server's WebSocket port-forward. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* Gives a blocking socket, whose bytes a thread carries to the port and back until either side
 * closes. What a side wrote before its own close or shutdown is still delivered. If nothing listens
 * on the port, or the connection breaks, the socket reads as ended.
 *
 * The protocol has no half-close, so a shutdown of writing ends both directions: read the answer
 * first. The process may exit at any time, which drops what is under way; to be sure that all has
 * gone out, shut down and read to the end. A pod that neither reads nor writes for 50 s, while
 * bytes wait for it, counts as lost. */
MUST_CHECK int kube_forward(struct kube *kube, const char *pod, int port, int *out,
                            struct error *err);
