# The paper's Table 1 is a shorter print of its Table 5.
extends: table5
