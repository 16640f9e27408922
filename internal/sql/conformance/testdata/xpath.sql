SELECT xpath(j, 'a/b/text()'), xpath(j, 'a/b'), xpath(j, '//b/@id'), xpath(j, 'a/text()'),
  xpath(j, '//d/text()'), xpath(j, 'a/c/text() | a/b/text()'),
  xpath_string(j, 'a/b'), xpath_string(j, 'a'), xpath_string(j, 'a/b[2]'), xpath_string(j, 'count(//c)'),
  xpath_string(j, 'concat(a/b, "-")'), xpath_string(j, 'a/b[last()]'), xpath_string(j, 'name(*)'), xpath_string(j, 'a/b = 1') FROM VALUES
  (NULL), (''), ('<a/>'), ('<a><b id="1">1</b><b id="2">2.5</b><c>x<d>y</d>z</c></a>'),
  ('<?xml version="1.0" encoding="ISO-8859-1"?><a><b>é &amp; &#65;</b></a>'), ('<a>\n <b> 7 </b>\n <!-- c --></a>'),
  ('<a><b><![CDATA[<x>]]></b></a>'), ('<a><b>3000000000</b></a>'), ('<a><b>1e3</b></a>'), ('<a xmlns="urn:x"><b>1</b></a>'),
  ('<a xmlns:n="urn:x"><n:b>1</n:b><b>2</b></a>') t(j)
SELECT xpath_boolean(j, 'a/b'), xpath_short(j, 'a/b'), xpath_int(j, 'a/b'), xpath_long(j, 'a/b'),
  xpath_float(j, 'a/b'), xpath_double(j, 'a/b'), xpath_number(j, 'a/b'),
  xpath_double(j, 'sum(a/b/@id)'), xpath_int(j, 'count(a/b) * 2'), xpath_boolean(j, 'a/b[@id = "2"] > 2') FROM VALUES
  (NULL), (''), ('<a/>'), ('<a><b id="1">1</b><b id="2">2.5</b><c>x<d>y</d>z</c></a>'),
  ('<?xml version="1.0" encoding="ISO-8859-1"?><a><b>é &amp; &#65;</b></a>'), ('<a>\n <b> 7 </b>\n <!-- c --></a>'),
  ('<a><b><![CDATA[<x>]]></b></a>'), ('<a><b>3000000000</b></a>'), ('<a><b>1e3</b></a>'), ('<a xmlns="urn:x"><b>1</b></a>'),
  ('<a xmlns:n="urn:x"><n:b>1</n:b><b>2</b></a>') t(j)
SELECT xpath_string(j, 'a') FROM VALUES ('<a>') t(j)
SELECT xpath_string(j, 'a') FROM VALUES ('text') t(j)
SELECT xpath_string(j, 'a') FROM VALUES ('<a/><a/>') t(j)
SELECT xpath(j, 'count(a)') FROM VALUES ('<a/>') t(j)
SELECT xpath_string('<a/>', j) FROM VALUES ('a') t(j)
SELECT xpath_string('<a/>', ''), xpath_int('<a/>', NULL)
