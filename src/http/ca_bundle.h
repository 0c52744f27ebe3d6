/* The certificate authorities that this machine trusts. */
#pragma once

/* Returns the path of the CA bundle: SSL_CERT_FILE, or else the distribution's file, or NULL if
 * there is none. A bundled libcurl would otherwise look only where Debian keeps it. */
const char *ca_bundle_file(void);
