/* Lets a rendered coordinator take its run's name, which nothing checked when the manifests were
 * applied. */
#pragma once

#include "platform/kubernetes/coordinator_in_pod.h"

/* Call it after rendered_run_setup(). For a run that has not started yet, sets `refusal` if its
 * name is that of an earlier run, or for a service that of another Service, or if it must not take
 * its manifests yet. Otherwise it creates or updates a service's Service. That one is not among the
 * manifests, since applying it would take the traffic of any other of its name. */
MUST_CHECK int rendered_run_take_name(struct coordinator_in_pod *in_pod, struct error *err);
