/* What a survey shows, for people. Each appends at least one line. */
#pragma once

#include "platform/kubernetes/preflight/cluster_scan.h"

/* A line for each type of GPU, on spot nodes and on others; without nodes, what quotas allow. */
void scan_report_describe_gpus(const struct cluster_scan *scan, struct strlist *lines);

/* A line for each quota. */
void scan_report_describe_quotas(const struct cluster_scan *scan, struct strlist *lines);
