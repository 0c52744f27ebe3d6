/* Describes a cluster scan for `drover doctor`. Each function appends at least one line. */
#pragma once

#include "platform/kubernetes/preflight/cluster_scan.h"

/* Appends a line for each GPU type, with spot nodes counted separately. If nodes cannot be listed,
 * it describes the GPU quotas instead. */
void scan_report_describe_gpus(const struct cluster_scan *scan, struct strlist *lines);

/* Appends a line for each ResourceQuota. */
void scan_report_describe_quotas(const struct cluster_scan *scan, struct strlist *lines);
