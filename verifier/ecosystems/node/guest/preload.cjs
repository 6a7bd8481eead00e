// Loads the probe that the driver names, in the runner's own process and in none that a test starts.
'use strict';

const probe = process.env.EXF_PROBE;
delete process.env.EXF_PROBE;
if (probe) require(probe);
