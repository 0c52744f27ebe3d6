/* The list of platforms. No other file outside a platform's folder includes that folder's headers.
 * This file defines nothing else, so a program that links its own list replaces it. */
#include "platform/kubernetes/platform.h"
#include "platform/local/platform.h"

const struct platform *const platforms[] = {
    &local_platform,
    &kubernetes_platform,
    NULL,
};
