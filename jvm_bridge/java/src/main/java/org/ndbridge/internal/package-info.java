/** What the public packages share. It is not for applications, and may change in any release. */
package org.ndbridge.internal;
