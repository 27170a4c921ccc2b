// What the portal and the admin share.

import "./back.js";
import "./focus.js";
import "./forms.js";
import "./times.js";
