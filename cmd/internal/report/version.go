package report

// Build identifies a nodevet binary.
type Build struct {
	APIVersion string `json:"apiVersion"`
	Version    string `json:"version"`
	GoVersion  string `json:"goVersion"`
	Platform   string `json:"platform"`
}

// Version prints a build on one line.
func Version(page *Page, build Build) {
	page.Printf("nodevet %s (%s, %s)\n", build.Version, build.GoVersion, build.Platform)
}
